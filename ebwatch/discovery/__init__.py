"""Works out which builds the user means."""
