//! Read, write and losslessly edit Mix strict-data files.
