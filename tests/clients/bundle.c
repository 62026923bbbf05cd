/* A module that only links others, so that an importer finds its BLAS through its parent. */
const char bundle_name[] = "bundle";
