"""Files and frames in, checked arrays out."""
