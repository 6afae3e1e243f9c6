"""The learners as River estimators."""
