/* The peers: what is known of each, its link, and its dialer. */
#include "oob/state.h"

struct peer {
    struct oob *oob;
    rc_id id;
    char *contact;
    struct address preferred;
    struct link *link;
    bool was_reset; /* its last link was, and it has had none since */
    bool wanted;
    struct dialer *dialer;
    bool refuses_alive; /* behind a firewall that rejects, so a refusal proves nothing */
};

static struct peer *find_peer(const struct oob *oob, rc_id id)
{
    return table_get(&oob->peers, id);
}

static struct peer *get_peer(struct oob *oob, rc_id id)
{
    struct peer *peer = find_peer(oob, id);
    if (!peer) {
        peer = zeroes(1, sizeof *peer);
        *peer = (struct peer){.oob = oob, .id = id};
        table_put(&oob->peers, id, peer);
    }
    return peer;
}

static void free_peer(void *item)
{
    struct peer *peer = item;
    dialer_free(peer->dialer);
    link_close(peer->link);
    free(peer->contact);
    free(peer);
}

static void on_frame(void *owner, struct frame *frame)
{
    const struct peer *peer = owner;
    peer->oob->events->frame(peer->oob->arg, peer->id, frame);
}

static void on_failed(void *owner, int error)
{
    struct peer *peer = owner;
    oob_drop(peer->oob, peer->id);
    peer->was_reset = error != LINK_HUNG_UP;
    peer->oob->events->unlinked(peer->oob->arg, peer->id, error == LINK_HUNG_UP);
}

void oob_take_link(struct oob *oob, struct meeting *meeting)
{
    static const struct link_events events = {NULL, on_frame, on_failed};
    struct peer *peer = get_peer(oob, meeting_peer(meeting));
    bool dialled = meeting->dialled;
    peer->refuses_alive = !dialled && peer->dialer && dialer_is_refused(peer->dialer);
    oob_seek(oob, peer->id, false);
    callers_dismiss(oob, peer->id);
    oob_drop(oob, peer->id);

    peer->link = meeting->link;
    peer->was_reset = false;
    peer->preferred = link_inspect(peer->link).remote;
    replace_text(&peer->contact, meeting->contact);
    link_own(peer->link, &events, peer);
    meeting->link = NULL;
    meeting_free(meeting);
    oob->events->linked(oob->arg, peer->id, dialled);
}

static void on_met(void *owner, struct meeting *meeting)
{
    oob_take_link(((struct peer *)owner)->oob, meeting);
}

static void on_ticked(void *owner, bool has_news)
{
    const struct peer *peer = owner;
    const struct oob *oob = peer->oob;
    if (dialer_is_refused(peer->dialer) && !peer->refuses_alive)
        oob->events->refused(oob->arg, peer->id, has_news);
    if (has_news && peer->dialer) {
        size_t count;
        const rc_attempt *attempts = dialer_attempts(peer->dialer, &count);
        oob->events->attempts(oob->arg, peer->id, attempts, count);
    }
}

void oob_seek(struct oob *oob, rc_id id, bool wanted)
{
    static const struct dialer_events events = {on_met, on_ticked};
    struct peer *peer = get_peer(oob, id);
    peer->wanted = wanted;
    if (!wanted) {
        dialer_free(peer->dialer);
        peer->dialer = NULL;
    } else if (!peer->dialer && peer->contact) {
        struct claim claim = {.from = oob->options.self, .to = id};
        peer->dialer = dialer_new(oob, claim, peer->contact, &peer->preferred, &events, peer);
    }
}

void oob_learn(struct oob *oob, rc_id id, const char *contact)
{
    struct peer *peer = get_peer(oob, id);
    if (!*contact || (peer->contact && !strcmp(peer->contact, contact)))
        return;
    replace_text(&peer->contact, contact);
    bool wanted = peer->wanted;
    oob_seek(oob, id, false);
    oob_seek(oob, id, wanted);
}

const char *oob_contact_of(const struct oob *oob, rc_id id)
{
    const struct peer *peer = find_peer(oob, id);
    return peer && peer->contact ? peer->contact : "";
}

void oob_prefer(struct oob *oob, rc_id id, const struct address *address)
{
    get_peer(oob, id)->preferred = *address;
}

void oob_drop(struct oob *oob, rc_id id)
{
    struct peer *peer = get_peer(oob, id);
    link_close(peer->link);
    peer->link = NULL;
}

void oob_send(struct oob *oob, rc_id id, struct frame *frame)
{
    const struct peer *peer = find_peer(oob, id);
    if (peer && peer->link)
        link_send(peer->link, frame);
}

bool oob_was_reset(const struct oob *oob, rc_id id)
{
    const struct peer *peer = find_peer(oob, id);
    return peer && peer->was_reset;
}

bool oob_answers(const struct oob *oob, rc_id id)
{
    const struct peer *peer = find_peer(oob, id);
    return peer && ((peer->link && link_inspect(peer->link).answers) ||
                    (peer->dialer && dialer_is_answered(peer->dialer)));
}

rc_link *oob_links(const struct oob *oob, size_t *count)
{
    rc_link *links = zeroes(oob ? oob->peers.count : 0, sizeof *links);
    *count = 0;
    const struct peer *peer;
    if (oob)
        TABLE_FOREACH (peer, &oob->peers)
            if (peer->link)
                links[(*count)++] = link_describe(peer->link, peer->id);
    return links;
}

static bool open_port(struct oob *oob, rc_error *error)
{
    struct interface_filter filter = oob->options.filter;
    struct contact contact;
    if (oob->options.loopback_only)
        filter = (struct interface_filter){.include = "127.0.0.1", .exclude = ""};
    if (!interfaces_find(&oob->interfaces, filter, error))
        return false;
    oob->options.transport->vet(oob->options.transport, &oob->interfaces);
    if (!interfaces_offer(&oob->interfaces, &contact, error) ||
        !callers_listen(oob, &contact, error))
        return false;
    oob->contact = contact_format(&contact);
    return true;
}

struct oob *oob_new(struct event_base *base, struct tls *tls, const struct oob_options *options,
                    const struct oob_events *events, void *arg, rc_error *error)
{
    struct oob *oob = zeroes(1, sizeof *oob);
    oob->options = *options;
    oob->events = events;
    oob->arg = arg;
    TAILQ_INIT(&oob->callers);
    link_commons_init(&oob->commons, base, tls);
    if (open_port(oob, error))
        return oob;
    oob_free(oob);
    return NULL;
}

void oob_free(struct oob *oob)
{
    if (!oob)
        return;
    probes_clear(oob);
    callers_clear(oob);
    table_clear(&oob->peers, free_peer);
    link_commons_clear(&oob->commons);
    free(oob->interfaces.at);
    free(oob->contact);
    free(oob);
}

const char *oob_contact(const struct oob *oob)
{
    return oob->contact;
}

const struct interfaces *oob_interfaces(const struct oob *oob)
{
    return &oob->interfaces;
}
