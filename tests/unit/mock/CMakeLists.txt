retrial_test(retrial_mock)
