"""Summarising the older part of a conversation, so that it fits the model and stays cheap."""
