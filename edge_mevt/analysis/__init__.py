"""What a model makes of logs: scans, episodes, evaluation, plots and reports."""
