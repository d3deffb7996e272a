"""What is wrong with a resolved query. Plain functions over plain values."""
