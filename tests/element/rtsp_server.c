/* A camera or a relay for the recipes' tests: one stream at rtsp://127.0.0.1:PORT/stream.
 *
 *   rtsp-server play|record PORT PIPELINE
 *
 * It prints the port once it listens. Port 0 is any free one. */
#include <gst/rtsp-server/rtsp-server.h>

int main(int argc, char **argv)
{
    gst_init(&argc, &argv);
    g_assert_cmpint(argc, ==, 4);

    GstRTSPMediaFactory *factory = gst_rtsp_media_factory_new();
    gst_rtsp_media_factory_set_launch(factory, argv[3]);
    gst_rtsp_media_factory_set_protocols(factory, GST_RTSP_LOWER_TRANS_TCP);
    if (g_str_equal(argv[1], "record"))
        gst_rtsp_media_factory_set_transport_mode(factory, GST_RTSP_TRANSPORT_MODE_RECORD);

    GstRTSPServer *server = gst_rtsp_server_new();
    gst_rtsp_server_set_address(server, "127.0.0.1");
    gst_rtsp_server_set_service(server, argv[2]);
    gst_rtsp_mount_points_add_factory(gst_rtsp_server_get_mount_points(server), "/stream", factory);
    g_assert_cmpuint(gst_rtsp_server_attach(server, NULL), >, 0);

    g_print("%d\n", gst_rtsp_server_get_bound_port(server));
    g_main_loop_run(g_main_loop_new(NULL, FALSE));
}
