retrial_test(retrial_gameday)
# plan_executor_test.cpp freezes the steady clock.
target_link_options(unit_gameday_test PRIVATE LINKER:--wrap=_ZNSt6chrono3_V212steady_clock3nowEv)
