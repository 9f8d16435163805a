"""Every measurement of the suite, and the methods that it is compared with."""
