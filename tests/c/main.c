/* The main function of every Check program. CK_RUN_CASE=name runs one case, and CK_FORK=no suits a debugger. */
#include <check.h>
#include <stdlib.h>

Suite *test_suite(void);

int main(void) {
    setenv("CK_DEFAULT_TIMEOUT", "120", 0); /* Check's own 4 s is too short under sanitizers or on a busy machine */
    SRunner *runner = srunner_create(test_suite());
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner), run = srunner_ntests_run(runner);
    srunner_free(runner);
    return failed == 0 && run > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
