"""What `ppf` and `inception-cam` are built from: two networks and one training loop."""
