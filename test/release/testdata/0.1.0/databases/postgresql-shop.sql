--
-- PostgreSQL database dump
--

\restrict 7JdNWbYl3bdRsCcKVcLCS672l6sVxRj3ZBEaGx9N8B8N88WItSB6d5DrZrwldjM

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: strait; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA strait;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: bulk; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.bulk (
    n integer,
    filler text
);


--
-- Name: drafts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.drafts (
    id integer NOT NULL
);


--
-- Name: orders; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.orders (
    id integer NOT NULL,
    total numeric(8,2),
    placed date DEFAULT '2025-03-04'::date NOT NULL,
    code bytea,
    terms text,
    CONSTRAINT positive CHECK ((total > (0)::numeric))
);


--
-- Name: orders_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.orders_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: orders_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.orders_id_seq OWNED BY public.orders.id;


--
-- Name: visits; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.visits (
    page character varying(20),
    hits integer
);


--
-- Name: checkpoint; Type: TABLE; Schema: strait; Owner: -
--

CREATE TABLE strait.checkpoint (
    group_name text NOT NULL,
    trail_id text NOT NULL,
    format integer NOT NULL,
    epoch bigint DEFAULT 0 NOT NULL,
    serial bigint DEFAULT 0 NOT NULL,
    csn text DEFAULT ''::text NOT NULL,
    source_time timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    seqno bigint DEFAULT 0 NOT NULL,
    rba bigint DEFAULT 0 NOT NULL,
    records_beyond bigint DEFAULT 0 NOT NULL,
    skip jsonb DEFAULT '{}'::jsonb NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: TABLE checkpoint; Type: COMMENT; Schema: strait; Owner: -
--

COMMENT ON TABLE strait.checkpoint IS 'Kept by Strait: the last transaction that each Replicat has applied';


--
-- Name: checkpoint_loaded; Type: TABLE; Schema: strait; Owner: -
--

CREATE TABLE strait.checkpoint_loaded (
    group_name text NOT NULL,
    trail_id text NOT NULL,
    table_name text NOT NULL
);


--
-- Name: TABLE checkpoint_loaded; Type: COMMENT; Schema: strait; Owner: -
--

COMMENT ON TABLE strait.checkpoint_loaded IS 'Kept by Strait: tables whose rows all came from a Replicat, so a load may empty them';


--
-- Name: checkpoint_pending; Type: TABLE; Schema: strait; Owner: -
--

CREATE TABLE strait.checkpoint_pending (
    id bigint NOT NULL,
    group_name text NOT NULL,
    trail_id text NOT NULL,
    stage text NOT NULL,
    table_name text NOT NULL,
    statement text NOT NULL,
    optional text NOT NULL
);


--
-- Name: TABLE checkpoint_pending; Type: COMMENT; Schema: strait; Owner: -
--

COMMENT ON TABLE strait.checkpoint_pending IS 'Kept by Strait: keys, indexes and foreign keys that wait for the end of a load';


--
-- Name: checkpoint_pending_id_seq; Type: SEQUENCE; Schema: strait; Owner: -
--

ALTER TABLE strait.checkpoint_pending ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME strait.checkpoint_pending_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: gg_heartbeat; Type: TABLE; Schema: strait; Owner: -
--

CREATE TABLE strait.gg_heartbeat (
    local_database text,
    heartbeat_timestamp timestamp with time zone NOT NULL,
    remote_database text,
    incoming_extract text,
    incoming_routing_path text,
    incoming_replicat character varying(64) NOT NULL,
    incoming_heartbeat_ts timestamp with time zone NOT NULL,
    incoming_extract_ts timestamp with time zone,
    incoming_routing_ts timestamp with time zone,
    incoming_replicat_ts timestamp with time zone,
    outgoing_extract text,
    outgoing_routing_path text,
    outgoing_replicat text,
    outgoing_heartbeat_ts timestamp with time zone,
    outgoing_extract_ts timestamp with time zone,
    outgoing_routing_ts timestamp with time zone,
    outgoing_replicat_ts timestamp with time zone,
    incoming_path text,
    trail_id character varying(64) NOT NULL
);


--
-- Name: TABLE gg_heartbeat; Type: COMMENT; Schema: strait; Owner: -
--

COMMENT ON TABLE strait.gg_heartbeat IS 'Kept by Strait: the latest heartbeat of each Replicat';


--
-- Name: gg_heartbeat_history; Type: TABLE; Schema: strait; Owner: -
--

CREATE TABLE strait.gg_heartbeat_history (
    local_database text,
    heartbeat_received_ts timestamp with time zone NOT NULL,
    remote_database text,
    incoming_extract text,
    incoming_routing_path text,
    incoming_replicat character varying(64) NOT NULL,
    incoming_heartbeat_ts timestamp with time zone NOT NULL,
    incoming_extract_ts timestamp with time zone,
    incoming_routing_ts timestamp with time zone,
    incoming_replicat_ts timestamp with time zone,
    outgoing_extract text,
    outgoing_routing_path text,
    outgoing_replicat text,
    outgoing_heartbeat_ts timestamp with time zone,
    outgoing_extract_ts timestamp with time zone,
    outgoing_routing_ts timestamp with time zone,
    outgoing_replicat_ts timestamp with time zone,
    incoming_path text,
    trail_id character varying(64) NOT NULL
);


--
-- Name: TABLE gg_heartbeat_history; Type: COMMENT; Schema: strait; Owner: -
--

COMMENT ON TABLE strait.gg_heartbeat_history IS 'Kept by Strait: past heartbeats';


--
-- Name: gg_heartbeat_settings; Type: TABLE; Schema: strait; Owner: -
--

CREATE TABLE strait.gg_heartbeat_settings (
    format integer NOT NULL,
    frequency integer NOT NULL,
    retention_time integer NOT NULL,
    purge_frequency integer NOT NULL
);


--
-- Name: TABLE gg_heartbeat_settings; Type: COMMENT; Schema: strait; Owner: -
--

COMMENT ON TABLE strait.gg_heartbeat_settings IS 'Kept by Strait: how often heartbeats are written, and how long they stay';


--
-- Name: gg_lag; Type: VIEW; Schema: strait; Owner: -
--

CREATE VIEW strait.gg_lag AS
 SELECT gg_heartbeat.local_database,
    clock_timestamp() AS current_local_ts,
    gg_heartbeat.remote_database,
    EXTRACT(epoch FROM (clock_timestamp() - gg_heartbeat.heartbeat_timestamp)) AS incoming_heartbeat_age,
    gg_heartbeat.incoming_path,
    EXTRACT(epoch FROM (gg_heartbeat.heartbeat_timestamp - gg_heartbeat.incoming_heartbeat_ts)) AS incoming_lag,
    EXTRACT(epoch FROM (clock_timestamp() - gg_heartbeat.outgoing_heartbeat_ts)) AS outgoing_heartbeat_age,
    gg_heartbeat.outgoing_routing_path AS outgoing_path,
    EXTRACT(epoch FROM (gg_heartbeat.outgoing_replicat_ts - gg_heartbeat.outgoing_heartbeat_ts)) AS outgoing_lag
   FROM strait.gg_heartbeat;


--
-- Name: VIEW gg_lag; Type: COMMENT; Schema: strait; Owner: -
--

COMMENT ON VIEW strait.gg_lag IS 'Kept by Strait: the latest lags in gg_heartbeat';


--
-- Name: gg_lag_history; Type: VIEW; Schema: strait; Owner: -
--

CREATE VIEW strait.gg_lag_history AS
 SELECT gg_heartbeat_history.local_database,
    gg_heartbeat_history.heartbeat_received_ts,
    gg_heartbeat_history.remote_database,
    EXTRACT(epoch FROM (clock_timestamp() - gg_heartbeat_history.heartbeat_received_ts)) AS incoming_heartbeat_age,
    gg_heartbeat_history.incoming_path,
    EXTRACT(epoch FROM (gg_heartbeat_history.heartbeat_received_ts - gg_heartbeat_history.incoming_heartbeat_ts)) AS incoming_lag,
    EXTRACT(epoch FROM (clock_timestamp() - gg_heartbeat_history.outgoing_heartbeat_ts)) AS outgoing_heartbeat_age,
    gg_heartbeat_history.outgoing_routing_path AS outgoing_path,
    EXTRACT(epoch FROM (gg_heartbeat_history.outgoing_replicat_ts - gg_heartbeat_history.outgoing_heartbeat_ts)) AS outgoing_lag
   FROM strait.gg_heartbeat_history;


--
-- Name: VIEW gg_lag_history; Type: COMMENT; Schema: strait; Owner: -
--

COMMENT ON VIEW strait.gg_lag_history IS 'Kept by Strait: past lags in gg_heartbeat_history';


--
-- Name: orders id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.orders ALTER COLUMN id SET DEFAULT nextval('public.orders_id_seq'::regclass);


--
-- Data for Name: bulk; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.bulk (n, filler) FROM stdin;
\.


--
-- Data for Name: drafts; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.drafts (id) FROM stdin;
1
\.


--
-- Data for Name: orders; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.orders (id, total, placed, code, terms) FROM stdin;
1	12.25	2025-03-04	\\x00ff	tttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttt
2	\N	2025-03-04	\N	
\.


--
-- Data for Name: visits; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.visits (page, hits) FROM stdin;
home	1
home	1
cart	2
\.


--
-- Data for Name: checkpoint; Type: TABLE DATA; Schema: strait; Owner: -
--

COPY strait.checkpoint (group_name, trail_id, format, epoch, serial, csn, source_time, seqno, rba, records_beyond, skip, updated_at) FROM stdin;
REPPG	R4OR4VEKTAXID5JFFQTXAMQIHQ	1	1	23	0/1DA0ED8	2026-12-31 11:03:12.122963+00	0	9255	0	{}	2026-12-31 11:03:12.139113+00
\.


--
-- Data for Name: checkpoint_loaded; Type: TABLE DATA; Schema: strait; Owner: -
--

COPY strait.checkpoint_loaded (group_name, trail_id, table_name) FROM stdin;
REPPG	R4OR4VEKTAXID5JFFQTXAMQIHQ	public.bulk
REPPG	R4OR4VEKTAXID5JFFQTXAMQIHQ	load of "public"."bulk" from "public"."bulk"
REPPG	R4OR4VEKTAXID5JFFQTXAMQIHQ	public.drafts
REPPG	R4OR4VEKTAXID5JFFQTXAMQIHQ	load of "public"."drafts" from "public"."drafts"
REPPG	R4OR4VEKTAXID5JFFQTXAMQIHQ	public.orders
REPPG	R4OR4VEKTAXID5JFFQTXAMQIHQ	load of "public"."orders" from "public"."orders"
REPPG	R4OR4VEKTAXID5JFFQTXAMQIHQ	public.visits
REPPG	R4OR4VEKTAXID5JFFQTXAMQIHQ	load of "public"."visits" from "public"."visits"
\.


--
-- Data for Name: checkpoint_pending; Type: TABLE DATA; Schema: strait; Owner: -
--

COPY strait.checkpoint_pending (id, group_name, trail_id, stage, table_name, statement, optional) FROM stdin;
\.


--
-- Data for Name: gg_heartbeat; Type: TABLE DATA; Schema: strait; Owner: -
--

COPY strait.gg_heartbeat (local_database, heartbeat_timestamp, remote_database, incoming_extract, incoming_routing_path, incoming_replicat, incoming_heartbeat_ts, incoming_extract_ts, incoming_routing_ts, incoming_replicat_ts, outgoing_extract, outgoing_routing_path, outgoing_replicat, outgoing_heartbeat_ts, outgoing_extract_ts, outgoing_routing_ts, outgoing_replicat_ts, incoming_path, trail_id) FROM stdin;
shop	2026-12-31 11:03:11.311738+00	origin	CAP	\N	REPPG	2026-12-31 11:03:10.479342+00	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	CAP ==> REPPG	R4OR4VEKTAXID5JFFQTXAMQIHQ
\.


--
-- Data for Name: gg_heartbeat_history; Type: TABLE DATA; Schema: strait; Owner: -
--

COPY strait.gg_heartbeat_history (local_database, heartbeat_received_ts, remote_database, incoming_extract, incoming_routing_path, incoming_replicat, incoming_heartbeat_ts, incoming_extract_ts, incoming_routing_ts, incoming_replicat_ts, outgoing_extract, outgoing_routing_path, outgoing_replicat, outgoing_heartbeat_ts, outgoing_extract_ts, outgoing_routing_ts, outgoing_replicat_ts, incoming_path, trail_id) FROM stdin;
shop	2026-12-31 11:03:11.311738+00	origin	CAP	\N	REPPG	2026-12-31 11:03:10.479342+00	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	CAP ==> REPPG	R4OR4VEKTAXID5JFFQTXAMQIHQ
\.


--
-- Data for Name: gg_heartbeat_settings; Type: TABLE DATA; Schema: strait; Owner: -
--

COPY strait.gg_heartbeat_settings (format, frequency, retention_time, purge_frequency) FROM stdin;
1	60	30	1
\.


--
-- Name: orders_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.orders_id_seq', 3, true);


--
-- Name: checkpoint_pending_id_seq; Type: SEQUENCE SET; Schema: strait; Owner: -
--

SELECT pg_catalog.setval('strait.checkpoint_pending_id_seq', 5, true);


--
-- Name: drafts drafts_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.drafts
    ADD CONSTRAINT drafts_pkey PRIMARY KEY (id);


--
-- Name: orders orders_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);


--
-- Name: checkpoint_loaded checkpoint_loaded_pkey; Type: CONSTRAINT; Schema: strait; Owner: -
--

ALTER TABLE ONLY strait.checkpoint_loaded
    ADD CONSTRAINT checkpoint_loaded_pkey PRIMARY KEY (group_name, trail_id, table_name);


--
-- Name: checkpoint_pending checkpoint_pending_pkey; Type: CONSTRAINT; Schema: strait; Owner: -
--

ALTER TABLE ONLY strait.checkpoint_pending
    ADD CONSTRAINT checkpoint_pending_pkey PRIMARY KEY (id);


--
-- Name: checkpoint checkpoint_pkey; Type: CONSTRAINT; Schema: strait; Owner: -
--

ALTER TABLE ONLY strait.checkpoint
    ADD CONSTRAINT checkpoint_pkey PRIMARY KEY (group_name, trail_id);


--
-- Name: gg_heartbeat_history gg_heartbeat_history_pkey; Type: CONSTRAINT; Schema: strait; Owner: -
--

ALTER TABLE ONLY strait.gg_heartbeat_history
    ADD CONSTRAINT gg_heartbeat_history_pkey PRIMARY KEY (heartbeat_received_ts, incoming_replicat, trail_id);


--
-- Name: gg_heartbeat gg_heartbeat_pkey; Type: CONSTRAINT; Schema: strait; Owner: -
--

ALTER TABLE ONLY strait.gg_heartbeat
    ADD CONSTRAINT gg_heartbeat_pkey PRIMARY KEY (incoming_replicat, trail_id);


--
-- Name: gg_heartbeat_settings gg_heartbeat_settings_pkey; Type: CONSTRAINT; Schema: strait; Owner: -
--

ALTER TABLE ONLY strait.gg_heartbeat_settings
    ADD CONSTRAINT gg_heartbeat_settings_pkey PRIMARY KEY (format);


--
-- PostgreSQL database dump complete
--

\unrestrict 7JdNWbYl3bdRsCcKVcLCS672l6sVxRj3ZBEaGx9N8B8N88WItSB6d5DrZrwldjM

