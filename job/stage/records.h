/* How preloaded files travel: as pieces, each a run of records.
 *
 *   root                                             each node
 *   manifest.c -> source.c -> preload.c  == tree =>  stage.c -> porter.c
 */
#ifndef JOB_STAGE_RECORDS_H
#define JOB_STAGE_RECORDS_H

/* The kind, and then what is listed. A name is relative to the node's private directory. */
enum record {
    RECORD_DIRECTORY, /* a name */
    RECORD_FILE,      /* a name and a mode */
    RECORD_DATA,      /* bytes to add to the last file */
    RECORD_MODE,      /* a directory's name and mode, once it is filled */
    RECORD_RUNNABLE,  /* one of the files is a program of the job */
    RECORD_END,
    RECORD_RECEIPT, /* tell the root when all before this is written */
};

#endif
