"""Everything that starts work: runs, sweeps, resumes, scoring, calibration and the cluster."""
