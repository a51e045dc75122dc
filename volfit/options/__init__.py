"""Every option, with its default, its limits and its help.

Each group is a frozen dataclass that Python callers reach by keyword. The YAML sections, the
command line's flags and the HTTP request are all made from these fields. Nothing here imports
numpy, so that `volfit --help` stays quick.
"""
