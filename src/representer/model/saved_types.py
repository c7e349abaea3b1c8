"""Every class that a model file may hold. Its name and its fields are part of the file format."""

_BY_MODULE = {
    "model": "Model",
    "model.summary": "Summary Quality",
    "tables": "Schema NumberColumn DateColumn CategoryColumn Scaling Standardise OneHot",
    "estimators": "ImportVectorClassifier KernelLogisticRegression",
    "expansion": "Expansion",
    "kernels": "Radial Matern Linear Polynomial Precomputed Constant Sum Product Columns",
    "losses": "Deviance Multinomial",
}

TYPES = {
    name: f"representer.{module}" for module, names in _BY_MODULE.items() for name in names.split()
}
