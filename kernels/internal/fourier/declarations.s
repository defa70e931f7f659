// With an assembly file on every platform, the compiler accepts declarations of routines that only others have.
