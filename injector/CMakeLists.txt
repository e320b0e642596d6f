retrial_library(injector retrial_recordings retrial_net
                SUBFOLDERS backends dialects faults pipeline protocols/http1 rules)
