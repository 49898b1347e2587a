"""Values as bytes and as checksums, for files and datagrams."""
