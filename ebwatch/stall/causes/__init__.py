"""What can be at the end of the waiting. Each function gives a finding only where its mechanism is seen."""
