from volfit.assessment.windows import forecasters_of


def redraw(store, run, names):
    """For each named series that has figures, the fit that they came from."""
    inputs, wanted = store.inputs(run), set(names)
    results = (result for result in run.series if result.series in wanted and result.var)
    return forecasters_of(results, inputs, run.as_of)
