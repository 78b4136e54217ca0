"""Networks, values, catalogs and state as plain data, which is what files hold."""
