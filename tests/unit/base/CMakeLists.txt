retrial_test(retrial_base)
