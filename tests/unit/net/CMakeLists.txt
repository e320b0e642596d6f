retrial_test(retrial_net)
