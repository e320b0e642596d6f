retrial_library(checks retrial_scenarios)
retrial_embed(retrial_checks GuideFiles guide.yaml)
