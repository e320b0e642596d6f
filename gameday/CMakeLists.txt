retrial_library(gameday retrial_injector retrial_reports spdlog::spdlog)
retrial_embed(retrial_gameday GetAfterActionStyle after_action/page.css)
file(GLOB page_files CONFIGURE_DEPENDS page/*.html page/*.css page/*.js)
retrial_embed(retrial_gameday GetLivePageFiles ${page_files})
