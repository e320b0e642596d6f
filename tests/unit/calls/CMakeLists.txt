retrial_test(retrial_calls)
