//! Every interleaving of a monitor with its window, checked by loom.
