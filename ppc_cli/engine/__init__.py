"""Everything that knows CmdStan: the toolchain, programs, builds, sampling and the store of draws."""
