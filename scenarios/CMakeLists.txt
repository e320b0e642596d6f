retrial_library(scenarios retrial_calls PkgConfig::yaml)

retrial_embed(retrial_scenarios GetCheckCatalogFiles checks.yaml)
file(GLOB library CONFIGURE_DEPENDS library/*.yaml)
retrial_embed(retrial_scenarios GetBuiltInScenarioFiles ${library})
file(GLOB policies CONFIGURE_DEPENDS policies/*.yaml)
retrial_embed(retrial_scenarios GetBuiltInPolicyFiles ${policies})
