//! Every interleaving of the races in a shared limit, checked by loom.
