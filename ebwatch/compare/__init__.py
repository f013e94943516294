"""Compare the test results of two builds."""
