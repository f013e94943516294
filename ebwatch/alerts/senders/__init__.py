"""One module for each way in which an alert leaves ebwatch."""
