//! Every interleaving of the races between `Drive` and `Driven`, checked by loom.
