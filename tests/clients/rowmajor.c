/* netlib's CBLAS testers need this variable, which only netlib's own CBLAS defines. */
int RowMajorStrg;
