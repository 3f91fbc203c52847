"""The numerical parts of the methods that rank columns without the estimator."""
