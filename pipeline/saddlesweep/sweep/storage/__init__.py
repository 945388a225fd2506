"""What a run keeps on disk: tiles, stores and the files made from them."""
