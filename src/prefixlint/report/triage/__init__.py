"""Which findings a run reports: selection, ignore comments and the baseline."""
