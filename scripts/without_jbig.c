/* Debian's libtiff links JBIG-KIT, which is under the GPL. In the wheel, this takes its place, so
 * that a TIFF with that rare compression is refused and all others are read. The arguments of these
 * functions are never looked at, so they are left out. */

int jbg_dec_in(void) {
    return -1; /* anything but 0 is a failure */
}

const char* jbg_strerror(void) {
    return "JBIG compression is not built in; save the file with another, such as LZW";
}

/* libtiff calls these before and after jbg_dec_in. */
void jbg_dec_init(void) {}
void jbg_newlen(void) {}
void jbg_dec_free(void) {}

/* It calls these only after a success, or to write a file. */
void jbg_dec_getsize(void) {}
void jbg_dec_getimage(void) {}
void jbg_enc_init(void) {}
void jbg_enc_out(void) {}
void jbg_enc_free(void) {}
