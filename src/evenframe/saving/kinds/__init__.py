"""One kind for each sort of object: how it is taken apart, and how it is put together again."""
