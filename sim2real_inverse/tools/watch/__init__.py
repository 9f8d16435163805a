"""`watch`: a page that shows a run. It only reads the run's folder, so it can command nothing."""
