"""A file of holdings, as a broker, a custodian or a desk exports it, read into `Holding`s.

    text -> `sections` (its tables) -> `columns` (their roles) -> `rows` (which are positions)
         -> `holdings` (each one's series, size and `terms`)

Every line becomes a position, is left out under a rule that is shown, or is refused by its line.
"""
