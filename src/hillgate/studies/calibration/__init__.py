"""`calibrate`: how well the judge agrees with people."""
