"""Why a score is what it is: errors, thresholds, intervals and tests, as pandas frames."""
