"""What any part may use: errors, text, time, limits, masking, locks and files that are replaced whole."""
