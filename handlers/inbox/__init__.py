"""What Tally has promised to post, kept until it is done. queue.py puts it in, and runner.py takes it out."""
