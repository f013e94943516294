"""The suites of the demo, which run_test.py runs."""
