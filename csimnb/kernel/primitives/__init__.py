"""What routines wait on and call: links, synchrons, resources, stores and the vocabulary."""
