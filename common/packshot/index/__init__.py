"""What is filed under each word, and how a photo is scored against it."""
