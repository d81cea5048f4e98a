"""Files in a conversation: uploading, attaching, and the tools that read and query them."""
