"""The replica solution for any loss."""
